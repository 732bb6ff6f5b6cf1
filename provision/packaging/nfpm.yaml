# Read by nfpm in a folder that the package script has laid out as /usr.
name: torsion
arch: ${ARCH}
platform: linux
version: ${VERSION}
section: admin
priority: optional
maintainer: The Torsion project
description: |
  Batch cluster described in a folder of CUE files
  Torsion runs jobs with the commands of TORQUE and Maui. This package holds the
  programs and starts nothing: "torsion local" runs a cluster on this machine,
  and "torsion apply" installs one on other hosts over SSH.
contents:
  - {src: usr, dst: /usr, type: tree}
# These have commands of the same names.
overrides:
  deb:
    conflicts: [torque-client, slurm-wlm-torque, gridengine-client]
  rpm:
    conflicts: [torque-client, slurm-torque]
