//go:build hosts

package hosts

import "testing"

// node1 is the head, node2 a submit host whose operators count, node3 one whose do not, and node4 computes.
func TestTokensAndLoginsFromOtherHosts(t *testing.T) {
	t.Parallel()
	const (
		site = `
			server: {name: "lab", hosts: ["node1"], submitHosts: ["node2", "node3"], defaultQueue: "batch", managers: ["bob"]}
			nodes: "node[4-5]": np: 2
			queues: batch: {}
			web: listen: ":8443"
			`
		trusting = `server: managerHosts: ["node2"]` + "\n"
		secure   = `web: tls: {certFile: "/root/web.pem", keyFile: "/root/web.pem"}` + "\n"
	)
	b := cluster(t, site+trusting)
	defer b.Root("node1", "qdel all; while qselect -s RE | grep -q .; do sleep 0.1; done; rm -f /root/web.pem /home/alice/inside.*")
	onLaptop := func(script string) result { return capture(t, script, b.Laptop("bash", "-c", "cd && "+script)) }
	pem := onLaptop(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node1 \
		-addext subjectAltName=DNS:node1 -keyout web.key -out web.crt && cat web.crt web.key`).OK()
	b.Put("root", "node1", "/root/web.pem", pem+"\n")
	curl := func(arguments string) result {
		return onLaptop("curl -sSgN -m 60 --cacert web.crt -w ' status %{http_code}' " + arguments)
	}
	call := func(token, path, arguments string) result {
		return curl("-H 'Authorization: Bearer " + token + "' https://node1:8443/v1/" + path + " " + arguments)
	}

	alice := b.As("alice", "node3", "torsion token create").Says("plain HTTP").OK()
	curl("-H 'Authorization: Bearer "+alice+"' http://node1:8443/v1/identity").Says("status 403", "plain HTTP")
	curl("http://node1:8443/login?code=any").Says("status 403", "plain HTTP")

	b.Apply(site + trusting + secure)
	eventually(t, "the port speaks HTTPS", func() bool { return curl("https://node1:8443/healthz").Status == 0 })
	call(alice, "identity", "").Says(`"user":"alice"`, `"host":"node3"`)
	b.As("alice", "node3", "cp $(command -v torsion) inside.torsion").Exits(0) // compute nodes lack the program
	b.Put("alice", "node3", "inside.sh", "unset PBS_JOBID TORSION_JOB_ID; ./inside.torsion token create; ./inside.torsion login; true\n")
	id := b.As("alice", "node3", "qsub -W block=true -j oe -N inside -l nodes=node4 inside.sh").OK()
	call(alice, "jobs/"+id+"/output", "").Says("node4 is a compute node", "status 200").Omits("torsion_", "login?code")

	curl("-H 'Host: localhost' -H 'X-Forwarded-For: 127.0.0.1' https://node1:8443/jobs").Says("only totals").Omits("alice", "inside")
	curl("-L -c jar "+b.As("alice", "node3", "torsion login").OK()).Says("<bdi>alice</bdi>", "inside")
	call(alice, "events", "-m 2").Says(`"kind":"ready"`)

	trusted, ordinary := b.As("bob", "node2", "torsion token create").OK(), b.As("bob", "node3", "torsion token create").OK()
	const note = `-d '{"note": ""}'`
	call(trusted, "nodes/node4/marks", note).Says("status 200")
	call(ordinary, "nodes/node4/marks", note).Says("status 403")
	call(trusted, "jobs", `-d '{"name": "x", "script": "dHJ1ZQo=", "as": "root"}'`).Says("status 403")
	call(b.Root("node1", "torsion token create").OK(), "backup", "").Says("status 403")

	const provider = `web: oidc: {issuer: "http://127.0.0.1:1/", clientID: "lab", clientSecretFile: "/etc/oidc-secret", claim: "sub"}`
	b.Write(site + secure + provider)
	b.Torsion("plan").Says("web.oidc", "server.managerHosts")
	b.Apply(site + secure + provider)
	call(trusted, "nodes/node4/marks", note).Says("status 403")
}
