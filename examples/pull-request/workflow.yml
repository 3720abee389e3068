# For .github/workflows/, in a repository that has sweep-ledger among its devDependencies.
name: rules
on:
  push:
    branches: [main]
  # Never pull_request_target, which would hand your key to the code of a fork.
  pull_request:
permissions:
  contents: read
# A push waits for the one before it, and so finds the runs that the earlier push paid for.
concurrency:
  group: rules-${{ github.ref }}
  cancel-in-progress: false

jobs:
  gate:
    runs-on: ubuntu-latest
    defaults:
      run:
        # Naming bash turns on pipefail, so that tee does not hide a failed gate.
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"

      # GitHub tries the key and every restore key among a pull request's own caches before it looks
      # at those of main. So main's ledgers have a key that no pull request saves under.
      # Anyone who can open a pull request can read main's cache, with its transcripts.
      - uses: actions/cache/restore@v6
        with:
          path: examples/pull-request/ledgers/main
          key: rules-main-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rules-main-
      - uses: actions/cache/restore@v6
        if: github.event_name == 'pull_request'
        with:
          path: examples/pull-request/ledgers/pull-request
          key: rules-pull-request-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rules-pull-request-

      - run: examples/pull-request/gate.sh "$BASE" | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          BASE: ${{ github.event.pull_request.base.sha || 'main' }}
          # A real agent's key, from the repository's secrets. The scripted agent needs none.
          # A pull request from a fork gets no secrets, so there a real agent cannot log in and the
          # job fails. Review the change, and push it to a branch of this repository.
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # Also after a failure, since the ledgers hold paid work.
      - uses: actions/cache/save@v6
        if: always() && github.event_name == 'push'
        with:
          path: examples/pull-request/ledgers/main
          key: rules-main-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/cache/save@v6
        if: always() && github.event_name == 'pull_request'
        with:
          path: examples/pull-request/ledgers/pull-request
          key: rules-pull-request-${{ github.run_id }}-${{ github.run_attempt }}
