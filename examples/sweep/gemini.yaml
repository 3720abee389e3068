# Runs Gemini CLI with your login, and spends money. Try --dry-run first.
name: gemini-rules
seeds: 1
timeout: 5m
concurrency: 2
# sandbox: true # hides your files and the graders from agents; needs Linux and bubblewrap
# gemini reports tokens and no cost. To have dollars, add its prices for a million tokens:
# prices: { gemini-2.5-pro: { input: …, cacheRead: …, output: … } }
budget: { tokens: 5000000 }
agent: { kind: gemini, model: gemini-2.5-pro }
home: throwaway # keeps your own rules and extensions out of both arms

arms:
  vanilla: {}
  rules: { instructions: [rules.md] }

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
