GOLANGCI_VERSION := v2.15.0
GOLANGCI := bin/golangci-lint-$(GOLANGCI_VERSION)
WEB := reference/web
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty)

# Tests add to this file what they had to leave out for want of a program.
export DEADZONE_LEFT_OUT := $(CURDIR)/bin/left-out.txt
# $(call needs,PROGRAM,COMMAND) runs COMMAND if PROGRAM is installed. CI may leave nothing out.
needs = if command -v $(1) >/dev/null; then $(2); \
	elif [ "$$CI" = true ]; then echo "CI needs $(1)"; exit 1; \
	else echo "LEFT OUT: $@ needs $(1)" | tee -a "$(DEADZONE_LEFT_OUT)"; fi
# The race detector needs a C compiler, which Go alone does not.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# Prints the licenses of the modules that the command links, which ask to go wherever it does.
LICENSES = go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/deadzone | sort -u | \
	while read -r module dir; do echo "==== $$module"; find "$$dir" -maxdepth 1 \( -iname '*licen[sc]e*' -o -name 'NOTICE*' \) -type f -exec cat {} +; done

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build chaos demo test test-go test-examples test-browser test-release lint bench soak fuzz dist web clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/deadzone
	@go build -o bin/deadzone ./cmd/deadzone

chaos: build $(if $(filter browser,$(CLIENT)),web) ## Run the catalog, or SCENARIO=lost-ack; CLIENT=browser or a command; SEED=7
	@bin/deadzone run $(SCENARIO) $(if $(SEED),--seed $(SEED)) \
		$(if $(filter browser,$(CLIENT)),--page $(WEB)/dist/adapter,$(if $(CLIENT),--client "$$CLIENT"))

demo: build web ## Open the field dashboard beside a panel of faults
	bin/deadzone demo --web $(WEB)/dist --open

test: ## Run every test, and list those left out for want of a program
	@mkdir -p bin && : >"$(DEADZONE_LEFT_OUT)"
	@$(if $(RACE),,echo "LEFT OUT: the race detector needs a C compiler" >>"$(DEADZONE_LEFT_OUT)")
	@$(MAKE) --no-print-directory test-go test-examples test-browser test-release
	@cat "$(DEADZONE_LEFT_OUT)"

test-go: ## Run only the Go tests
	go test $(RACE) -count=1 -p 4 ./...

test-examples: ## Check the verdicts on third-party software
	go test -count=1 -tags examples ./examples/...

test-browser: ## Run only the web outbox's tests and those that need a browser
	@mkdir -p bin
	@$(call needs,npm,$(MAKE) --no-print-directory web && npm --prefix $(WEB) test)
	@$(call needs,npm,$(call needs,chromium,npm --prefix $(WEB) run test:browser))
	go test -count=1 -tags browser ./suites/browser/... ./internal/specimens/pages/...
	go test -count=1 -tags browser -run InChromium ./internal/release

test-release: ## Check go install, the archive and the action outside the checkout, and that every platform compiles
	@mkdir -p bin
	@$(call needs,git,go test -count=1 -tags release -run TestRelease ./internal/release)

lint: $(GOLANGCI) ## Lint and type-check everything
	$(GOLANGCI) run
	@for module in examples/*/go.mod; do (cd $${module%/*} && "$(CURDIR)/$(GOLANGCI)" run) || exit 1; done
	go mod tidy -diff
	@$(call needs,npm,$(MAKE) --no-print-directory web && npm --prefix $(WEB) run check && \
		$(WEB)/node_modules/.bin/biome check --error-on-warnings --config-path $(WEB)/biome.json $$(git ls-files '*.js' '*.mjs' ':!$(WEB)'))
	@$(call needs,flake8,flake8 --max-line-length 120 $$(git ls-files '*.py'))
	@$(call needs,mypy,for dir in $$(dirname $$(git ls-files '*.py') | uniq); do mypy --strict --cache-dir bin/mypy $$dir || exit 1; done)

bench: ## Measure speed beside the peers; ONLY=./proxy/... picks packages
	go test -count=1 -p 1 -timeout 1h -tags bench -run '^TestBench' -bench . -v $(or $(ONLY),./...)

soak: ## Repeat the long runs, under load; ONLY= picks packages, DEADZONE_RUNS= shortens them
	go test -count=1 -p 1 -timeout 6h -tags soak -run '^TestSoak' -v $(or $(ONLY),./...)

fuzz: ## Fuzz each parser for FUZZTIME, 30s by default
	@grep -r --include '*_test.go' --exclude-dir node_modules -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),30s) "$${file%/*}" || exit 1; \
	done

dist: ## Build release archives in dist/
	rm -rf dist && mkdir dist
	@for platform in $(PLATFORMS); do \
		name=deadzone-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go build -trimpath -o dist/$$name/deadzone \
			-ldflags '-s -w -X github.com/deadzone/deadzone/internal/cli.release=$(VERSION)' ./cmd/deadzone && \
		cp -R LICENSE README.md CHANGELOG.md docs dist/$$name && $(LICENSES) >dist/$$name/THIRD_PARTY_LICENSES && \
		tar -czf dist/$$name.tar.gz -C dist $$name && rm -r dist/$$name && echo dist/$$name.tar.gz || exit 1; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS

web: $(WEB)/node_modules/.package-lock.json
	@npm --prefix $(WEB) run --silent build

$(WEB)/node_modules/.package-lock.json: $(WEB)/package-lock.json
	npm --prefix $(WEB) ci --no-audit --no-fund

# Installed by version, so that the linter's dependencies stay out of go.mod.
$(GOLANGCI):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv bin/golangci-lint $@

clean: ## Remove what make built
	rm -rf bin dist $(WEB)/dist
