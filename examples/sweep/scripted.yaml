# The agent here is scripted: it needs no key or network, and its results and costs are made up.
# For a real one: replay init FOLDER --agent claude (or codex, opencode or gemini)
name: scripted
seeds: 3
timeout: 1m
concurrency: 2
# sandbox: true # hides your files and the graders from agents; needs Linux and bubblewrap
budget: { usd: 2 }
agent: { kind: command, argv: [node, ./scripted-agent.mjs] }

arms:
  vanilla: {}
  rules: { instructions: [rules.md] }
  placebo: { placeboFor: rules } # inert text of the same length

defaults:
  workspace: project
  graders:
    - { kind: command, run: [node, ./check.mjs] }

tasks:
  - id: slug
    prompt: In text.mjs, slug leaves spaces in a title of three words. Fix it.
  - id: capitalise
    prompt: In text.mjs, capitalise throws on an empty string. Fix it.
  - id: initials
    prompt: In text.mjs, initials should give a string and gives an array. Fix it.
  - id: truncate
    prompt: In text.mjs, truncate adds its ellipsis to text that fits. Fix it.
  - id: wordCount
    prompt: In text.mjs, wordCount is thrown by repeated and outer spaces. Fix it.
  - id: reverse
    prompt: In text.mjs, reverse breaks emoji. Fix it.
  - id: lastLine
    prompt: In text.mjs, lastLine gives nothing for text that ends in a line feed. Fix it.
  - id: sortNumbers
    prompt: In text.mjs, sortNumbers puts 10 before 9. Fix it.
