GO ?= go
PREFIX ?= /usr/local
# Not every shell expands the tilde of PREFIX=~/.local.
override PREFIX := $(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~/%,/%,$(PREFIX)),$(PREFIX))
BIN ?= bin
VERSION ?= 0.1.0+$(shell git describe --always --dirty 2>/dev/null || echo source)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X github.com/torsion-hpc/torsion/runtime/release.Version=$(VERSION)'
LINK_COMMANDS = for name in $$('$(BIN)/torsion-node' --links); do ln -sf torsion-node $(1)/$$name; done

.PHONY: build libs install dist test test-hosts race soak bench demo clean

build:
	$(BUILD) -o '$(BIN)/' ./cmd/torsion ./cmd/torsion-node ./cmd/torsion-store
	@$(call LINK_COMMANDS,'$(BIN)')

# libtorque.so and libdrmaa.so, in lib and include beside BIN. Only this needs a C compiler.
libs: build
	$(MAKE) -C cmd/libs OUT="$$(cd '$(BIN)/..' && pwd)"

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install '$(BIN)/torsion' '$(BIN)/torsion-node' '$(BIN)/torsion-store' '$(DESTDIR)$(PREFIX)/bin'
	@$(call LINK_COMMANDS,'$(DESTDIR)$(PREFIX)/bin')
	provision/packaging/copy-libraries '$(BIN)/..' '$(DESTDIR)$(PREFIX)'

# Each torsion in dist/ finds the hosts' programs in the folders beside its own.
dist:
	GOOS=linux GOARCH=amd64 $(BUILD) -o dist/linux-amd64/ ./cmd/torsion ./cmd/torsion-node ./cmd/torsion-store
	GOOS=linux GOARCH=arm64 $(BUILD) -o dist/linux-arm64/ ./cmd/torsion ./cmd/torsion-node ./cmd/torsion-store
	GOOS=darwin GOARCH=arm64 $(BUILD) -o dist/darwin-arm64/ ./cmd/torsion
	GOOS=darwin GOARCH=amd64 $(BUILD) -o dist/darwin-amd64/ ./cmd/torsion
	provision/packaging/cross-libraries dist
	GO='$(GO)' VERSION='$(VERSION)' provision/packaging/package dist

# The part of vet that go test runs would add a minute to a first run. CI runs all of vet.
test:
	CGO_ENABLED=0 $(GO) test -trimpath -vet=off ./...

# Needs root on Debian, and installs the packages that test/hosts lists.
test-hosts:
	GO='$(GO)' test/hosts/run

race:
	CGO_ENABLED=1 TORSION_TEST_RACE=1 $(GO) test -race -timeout 30m ./...

soak:
	CGO_ENABLED=0 $(GO) test -trimpath -tags soak -count=1 -timeout 60m -v ./runtime/soak

# Needs root on Debian, and downloads Slurm to compare with.
bench: build
	test/bench/run $(SLOTS)

demo: build
	'$(BIN)/torsion' local -c examples/demo -- sh examples/demo/demo.sh

clean:
	rm -rf bin dist lib include
