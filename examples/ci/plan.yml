# A GitHub Actions workflow that shows the plan on a pull request. Save it as .github/workflows/plan.yml.
# Plan logs in to the hosts as apply does, so it needs a runner of your own that has the SSH key and the cluster's release of torsion.
# Whoever can run it can use that key: give the environment "cluster" required reviewers, and keep the repository private.
name: plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    environment: cluster
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Status 2 means that there are changes, as there should be.
      - name: Plan
        run: torsion plan -c . --format github >"$RUNNER_TEMP/plan.md" || [ $? -eq 2 ]

      # A plan that has failed says why in the same file.
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
          comments=repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments
          own='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- torsion plan -->"))) | .id'
          earlier=$(gh api --paginate "$comments" --jq "$own" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent -X PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$earlier" -F "body=@$RUNNER_TEMP/plan.md"
          else
            gh api --silent "$comments" -F "body=@$RUNNER_TEMP/plan.md"
          fi
