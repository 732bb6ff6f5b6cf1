version: "2"
run:
  build-tags: [hosts]
linters:
  enable: [errorlint, misspell, unconvert, unparam, usestdlibvars, wastedassign]
  disable: [govet] # .ci/run has go vet itself
  settings:
    misspell:
      locale: ""
    usestdlibvars:
      http-method: false # torsion-node must not link net/http
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
