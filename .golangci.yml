version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions: # Reports write to a buffer, and check the error when they flush it.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive: # A new kind, family or scope must be thought about wherever the old ones are told apart.
      check: [switch, map]
      explicit-exhaustive-map: true
      default-signifies-exhaustive: false
      ignore-enum-types: '/(code|lower|draft|value|source|vm|record|model|search|prove|tune|history)\.|starlark|reflect|Verdict$'
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1003] # revive has the ST ones
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
        - name: exported
  exclusions:
    rules:
      - path: (^|/)internal/ # Only what is promised to users must have a comment on every name.
        linters: [revive]
        text: "^exported:"
      - path: _test\.go$
        linters: [exhaustive]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
