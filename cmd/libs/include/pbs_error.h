/* The error numbers of Torsion's libtorque.so, which are TORQUE's. */
#ifndef TORSION_PBS_ERROR_H
#define TORSION_PBS_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

#define PBSE_NONE 0
#define PBSE_FLOOR 15000
#define PBSE_UNKJOBID 15001 /* there is no such job */
#define PBSE_NOATTR 15002 /* there is no such attribute */
#define PBSE_ATTRRO 15003 /* the attribute cannot be set */
#define PBSE_IVALREQ 15004 /* any other bad request */
#define PBSE_PERM 15007 /* the caller may not do that */
#define PBSE_SYSTEM 15012 /* a fault of the server, or torsion-node cannot be run */
#define PBSE_UNKSIG 15015 /* there is no such signal */
#define PBSE_BADATVAL 15016 /* an attribute has a bad value */
#define PBSE_MODATRRUN 15017 /* a running job cannot change that */
#define PBSE_BADSTATE 15018 /* the job is in the wrong state */
#define PBSE_UNKQUE 15020 /* there is no such queue */
#define PBSE_QUNOENB 15023 /* the queue takes no jobs */
#define PBSE_QACESS 15024 /* the queue is closed to the caller */
#define PBSE_BADUSER 15025 /* the job cannot run as that user */
#define PBSE_NOCONNECTS 15035 /* too many connections are open */
#define PBSE_NOSERVER 15036 /* the server does not answer */
#define PBSE_UNKRESC 15037 /* there is no such resource */
#define PBSE_EXCQRESC 15038 /* the job is beyond the queue's limits */
#define PBSE_QUENODFLT 15039 /* there is no default queue */
#define PBSE_NORERUN 15040 /* the job cannot be rerun */
#define PBSE_ROUTEREJ 15041 /* no destination takes the job */
#define PBSE_RESCUNAV 15046 /* the server is busy: try again */
#define PBSE_BADGRP 15047 /* the job cannot run with that group */
#define PBSE_MAXQUED 15048 /* the queue is full */
#define PBSE_BADDEPEND 15056 /* a dependency is wrong */
#define PBSE_UNKNODE 15064 /* there is no such node */
#define PBSE_NORELYMOM 15072 /* the job's node does not answer */
#define PBSE_MAXUSERQUED 15076 /* the caller's share of the queue is full */
#define PBSE_BAD_ARRAY_REQ 15083 /* the indices are wrong */
#define PBSE_MEM_MALLOC 15091 /* out of memory */
#define PBSE_INVALID_SYNTAX 15131 /* a request for nodes is malformed */
#define PBSE_SERVER_NOT_FOUND 15133 /* this cluster's server has another name */

/* The result of the last call on a connection, in any thread. */
extern int pbs_errno;

/* The words for a number. Do not free them. */
char *pbs_strerror(int code);

#ifdef __cplusplus
}
#endif

#endif
