package cluster

accounts: chem: users: ["root"]
