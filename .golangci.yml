version: "2"

run:
  build-tags: [mariadb, browser, prometheus, libreoffice]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/datacall/datacall]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam]

  settings:
    errcheck:
      exclude-functions:
        # A bufio.Writer keeps its first error and returns it from Flush, which is checked.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
        # Removing a temporary file is clean-up, and its failure changes no result.
        - os.Remove
        - os.RemoveAll

    lll:
      line-length: 140
      tab-width: 4

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: atomic
        - name: constant-logical-expr
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: duplicated-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: identical-branches
        - name: indent-error-flow
        - name: modifies-value-receiver
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: string-of-int
        - name: superfluous-else
        - name: time-equal
        - name: unconditional-recursion
        - name: unreachable-code
        - name: var-declaration
        - name: waitgroup-by-value

    # Imports run one way: cmd → worker → sqlexec → messages, and within the
    # worker, api and console → the domains → loads → ledger. The longest
    # matching prefix decides, and a final $ matches that package alone.
    # Tests are exempt, since they assemble a stack from the layers above them.
    depguard:
      rules:
        messages:
          list-mode: lax
          files: ["**/messages/*.go", "!$test"]
          allow: [github.com/nats-io/nkeys]
          deny:
            - {pkg: github.com/datacall/datacall, desc: the wire contract imports nothing of ours}
            - {pkg: github.com/nats-io, desc: the wire contract does no I/O}
            - {pkg: github.com/jackc, desc: the wire contract does no I/O}
        node:
          list-mode: lax
          files: ["**/messages/{node,saved,streams}/**", "!$test"]
          allow: [github.com/datacall/datacall/messages]
          deny:
            - {pkg: github.com/datacall/datacall, desc: the node's client needs only messages}
        sqlexec:
          list-mode: lax
          files: ["**/sqlexec/**", "!$test"]
          allow:
            - github.com/datacall/datacall/messages$
            - github.com/datacall/datacall/sqlexec
          deny:
            - {pkg: github.com/datacall/datacall, desc: sqlexec builds only on messages}
            - {pkg: github.com/nats-io, desc: sqlexec knows nothing of NATS}
            - {pkg: net/http, desc: sqlexec knows nothing of HTTP}
        tabular:
          list-mode: lax
          files: ["**/sqlexec/tabular/**", "!$test"]
          allow: [github.com/datacall/datacall/sqlexec/tabular, github.com/datacall/datacall/sqlexec/tempfile]
          deny:
            - {pkg: github.com/datacall/datacall/sqlexec, desc: tabular needs no database}
            - {pkg: github.com/jackc, desc: tabular needs no database}
            - {pkg: database/sql, desc: tabular needs no database}
        wiring:
          list-mode: lax
          files: ["!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/datacall/datacall/worker$, desc: only cmd imports the process itself}
        worker:
          list-mode: lax
          files: ["**/worker/**", "!$test"]
          deny:
            - {pkg: github.com/datacall/datacall/deploy/local, desc: the embedded stack is for cmd and tests}
            - {pkg: github.com/datacall/datacall/deploy/sample, desc: sample data is for cmd and tests}
        ledger:
          list-mode: lax
          files: ["**/worker/ledger/**", "!$test"]
          allow: [github.com/datacall/datacall/worker/ledger]
          deny:
            - {pkg: github.com/datacall/datacall/worker, desc: the ledger is the worker's lowest layer}
        below-domains:
          list-mode: lax
          files: ["**/worker/{loads,broker,notify,tokens,client}/**", "!$test"]
          deny:
            - &calls {pkg: github.com/datacall/datacall/worker/calls, desc: "only api, console and the wiring import a domain"}
            - &feeds {pkg: github.com/datacall/datacall/worker/feeds, desc: "only api, console and the wiring import a domain"}
            - &elements {pkg: github.com/datacall/datacall/worker/elements, desc: "only api, console and the wiring import a domain"}
            - &quality {pkg: github.com/datacall/datacall/worker/quality, desc: "only api, console and the wiring import a domain"}
            - &totals {pkg: github.com/datacall/datacall/worker/totals, desc: "only api, console and the wiring import a domain"}
            - &api {pkg: github.com/datacall/datacall/worker/api, desc: HTTP is the worker's top layer}
            - &console {pkg: github.com/datacall/datacall/worker/console, desc: HTTP is the worker's top layer}
        calls:
          list-mode: lax
          files: ["**/worker/calls/**", "!$test"]
          deny: [*feeds, *elements, *quality, *totals, *api, *console]
        feeds:
          list-mode: lax
          files: ["**/worker/feeds/**", "!$test"]
          deny: [*calls, *elements, *quality, *totals, *api, *console]
        elements:
          list-mode: lax
          files: ["**/worker/elements/**", "!$test"]
          deny: [*calls, *feeds, *quality, *totals, *api, *console]
        quality:
          list-mode: lax
          files: ["**/worker/quality/**", "!$test"]
          deny: [*calls, *feeds, *elements, *totals, *api, *console]
        totals:
          list-mode: lax
          files: ["**/worker/totals/**", "!$test"]
          deny: [*calls, *feeds, *elements, *quality, *api, *console]

  exclusions:
    rules:
      # Close is mostly clean-up after a read; where it completes a write, the
      # code checks it. A failed print has nowhere to be reported.
      - linters: [errcheck]
        text: Error return value of .(.*\.Close|fmt\.Fprint(f|ln)?). is not checked
