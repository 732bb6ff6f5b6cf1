GO ?= go
PREFIX ?= /usr/local
VERSION ?= 0.1.0+$(shell git describe --always --dirty 2>/dev/null || echo source)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X github.com/torsion-hpc/torsion/runtime/release.Version=$(VERSION)'

.PHONY: build install test demo clean

build:
	$(BUILD) -o bin/ ./cmd/torsion ./cmd/torsion-node
	@for name in $$(bin/torsion-node --links); do ln -sf torsion-node bin/$$name; done

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/torsion bin/torsion-node '$(DESTDIR)$(PREFIX)/bin'
	@for name in $$(bin/torsion-node --links); do ln -sf torsion-node '$(DESTDIR)$(PREFIX)/bin/'$$name; done

test:
	CGO_ENABLED=0 $(GO) test -trimpath ./...

demo: build
	bin/torsion local -c examples/demo -- sh examples/demo/demo.sh

clean:
	rm -rf bin dist
