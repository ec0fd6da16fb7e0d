version: "2"
run:
  build-tags: [soak, bench, browser, examples, release]
  allow-parallel-runners: true
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    depguard:
      # Imports run one way: internal, suites, scenarios, then fakeserver and proxy.
      rules:
        public-packages:
          files: ["**/suites/**", "**/scenarios/**", "**/fakeserver/**", "**/proxy/**", "**/reference/**", "!**/suites/deadzonetest/**", "!$test"]
          deny:
            - {pkg: github.com/deadzone/deadzone/internal, desc: only the command and suites/deadzonetest import internal}
        below-suites:
          files: ["**/scenarios/**", "**/fakeserver/**", "**/proxy/**", "**/reference/**", "!$test"]
          deny:
            - {pkg: github.com/deadzone/deadzone/suites, desc: the engine sits above this package}
        below-scenarios:
          files: ["**/fakeserver/**", "**/proxy/**", "**/reference/**", "!$test"]
          deny:
            - {pkg: github.com/deadzone/deadzone/scenarios, desc: scenarios sit above this package}
        reference-stands-alone:
          files: ["**/reference/**", "!$test"]
          deny:
            - {pkg: github.com/deadzone/deadzone/fakeserver, desc: the reference is copied without the harness}
            - {pkg: github.com/deadzone/deadzone/proxy, desc: the reference is copied without the harness}
        harness-links-no-database:
          files: ["**/suites/**", "**/scenarios/**", "**/fakeserver/**", "**/proxy/**", "!**/suites/deadzonetest/**", "!$test"]
          deny:
            - {pkg: github.com/deadzone/deadzone/reference, desc: only internal and suites/deadzonetest import the reference}
        one-browser-package:
          files: ["$all", "!**/suites/browser/**", "!$test"]
          deny:
            - {pkg: github.com/mxschmitt/playwright-go, desc: only suites/browser links a browser}
