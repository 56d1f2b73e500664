name: readiness-audit
description: Follow a quickstart in a clean sandbox, and annotate the line that is at fault.
branding:
  icon: book-open
  color: purple

inputs:
  page:
    description: Files, folders or URLs for the free `check`, one to a line. Give one of `page`, `plan` and `audits`.
    default: ""
  plan:
    description: A plan file for `check --plan`. It names its own pages and options.
    default: ""
  changed-since:
    description: With `page` or `plan`, check only the pages that changed since this commit, which must have been fetched.
    default: ""
  audits:
    description: TOML files or folders for `run`, one to a line.
    default: ""
  options:
    description: More options for the command, quoted as in a shell, such as `--in-order` or `--repeat 5 --fail-under 90`.
    default: ""
  output:
    description: Where results go.
    default: audit-results
  artifact:
    description: The name under which the results are uploaded. Empty uploads nothing.
    default: readiness-audit

outputs:
  exit-code:
    description: The command's exit code. The step fails unless it is 0.
    value: ${{ steps.audit.outputs.exit-code }}
  verdict:
    description: One of passed, fails and not_verified. Empty if the command could not start.
    value: ${{ steps.audit.outputs.verdict }}
  headline:
    description: The verdict in one line, as the report words it.
    value: ${{ steps.audit.outputs.headline }}
  score:
    description: From 0 to 100. Empty for a check, and for what is not verified. In a suite, the worst cell's.
    value: ${{ steps.audit.outputs.score }}
  steps-worked:
    description: How many of the page's steps worked. In a site, those of all pages. In a suite, the worst cell's.
    value: ${{ steps.audit.outputs.steps-worked }}
  steps-failed:
    description: How many failed.
    value: ${{ steps.audit.outputs.steps-failed }}
  steps-not-tested:
    description: How many were not tested.
    value: ${{ steps.audit.outputs.steps-not-tested }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install readiness-audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/readiness-audit"
        "$RUNNER_TEMP/readiness-audit/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # Inputs arrive as variables, so that none is ever read as shell code.
    - id: audit
      name: Audit the docs
      shell: bash
      env:
        AUDIT_PAGE: ${{ inputs.page }}
        AUDIT_PLAN: ${{ inputs.plan }}
        AUDIT_SINCE: ${{ inputs.changed-since }}
        AUDIT_FILES: ${{ inputs.audits }}
        AUDIT_OPTIONS: ${{ inputs.options }}
        AUDIT_OUTPUT: ${{ inputs.output }}
      run: |
        bin=$RUNNER_TEMP/readiness-audit/bin
        case ${AUDIT_PAGE:+page}${AUDIT_PLAN:+plan}${AUDIT_FILES:+audits} in
          page) command=(check) ;;
          plan) command=(check --plan "$AUDIT_PLAN") ;;
          audits) command=(run) ;;
          *) echo "::error::Give the action one of page, plan and audits."; exit 1 ;;
        esac
        if [[ -n $AUDIT_SINCE ]]; then
          command+=(--changed-since "$AUDIT_SINCE")
        fi
        mapfile -t paths < <(grep . <<<"$AUDIT_PAGE$AUDIT_FILES")
        "$bin/python" -I -c 'import shlex, sys; print(*shlex.split(sys.argv[1]), "", sep="\0", end="")' \
          "$AUDIT_OPTIONS" >"$RUNNER_TEMP/readiness-audit-options"
        mapfile -d '' options <"$RUNNER_TEMP/readiness-audit-options"
        code=0
        "$bin/readiness-audit" "${command[@]}" --output "$AUDIT_OUTPUT" "${options[@]}" -- "${paths[@]}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"

    - if: always() && inputs.artifact != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.output }}
