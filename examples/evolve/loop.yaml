# The proposers here are scripted: they need no key or network, and every cost is made up.
# `replay init FOLDER --evolve` copies this, and makes program/ the git repository that it needs.
name: slugs
seeds: 2
timeout: 1m
concurrency: 2
# sandbox: true # hides your files and the graders from agents; needs Linux and bubblewrap
budget: { usd: 10, usdPerRun: 0.1 }
agent: { kind: command, argv: [node, '{candidate}/slug.mjs'] }

evolve:
  repo: program
  goal: Give every title a slug that reads well.
  space: [steps/]
  verify: echo 'A Test' | node slug.mjs
  generations: 2
  shots: 2
  public: 6
  seats:
    careful: { agent: { kind: command, argv: [node, ./proposer.mjs, careful] } }
    bold: { agent: { kind: command, argv: [node, ./proposer.mjs, bold] } }
    odd: { agent: { kind: command, argv: [node, ./proposer.mjs, odd] } }
    optimiser: { agent: { kind: command, argv: [node, ./optimiser.mjs] }, evaluations: 5 }
    merger: { agent: { kind: command, argv: [node, ./proposer.mjs, merger] }, merge: true }

# prettier-ignore
tasks:
  - { id: plain, prompt: "Hello World", graders: { kind: answer, contains: /hello-world/ } }
  - { id: comma, prompt: "Ready, Set, Go", graders: { kind: answer, contains: /ready-set-go/ } }
  - { id: number, prompt: "Route 66", graders: { kind: answer, contains: /route-66/ } }
  - { id: cafe, prompt: "Café Society", graders: { kind: answer, contains: /cafe-society/ } }
  - { id: creme, prompt: "Crème Brûlée", graders: { kind: answer, contains: /creme-brulee/ } }
  - { id: naive, prompt: "Naïve Bayes", graders: { kind: answer, contains: /naive-bayes/ } }
  - { id: salt, prompt: "Salt & Pepper", graders: { kind: answer, contains: /salt-and-pepper/ } }
  - { id: rock, prompt: "Rock & Roll", graders: { kind: answer, contains: /rock-and-roll/ } }
  - { id: panic, prompt: "Don't Panic", graders: { kind: answer, contains: /dont-panic/ } }
  # Only `replay certify` runs these.
  - { id: fish, tags: holdout, prompt: "Fish & Chips", graders: { kind: answer, contains: /fish-and-chips/ } }
  - { id: war, tags: holdout, prompt: "War & Peace", graders: { kind: answer, contains: /war-and-peace/ } }
  - { id: cats, tags: holdout, prompt: "Cats & Dogs", graders: { kind: answer, contains: /cats-and-dogs/ } }
  - { id: deja, tags: holdout, prompt: "Déjà Vu", graders: { kind: answer, contains: /deja-vu/ } }
  - { id: pinata, tags: holdout, prompt: "Piñata Party", graders: { kind: answer, contains: /pinata-party/ } }
  - { id: zurich, tags: holdout, prompt: "Zürich Nights", graders: { kind: answer, contains: /zurich-nights/ } }
  - { id: facade, tags: holdout, prompt: "Façade & Café", graders: { kind: answer, contains: /facade-and-cafe/ } }
  - { id: open, tags: holdout, prompt: "Open Season", graders: { kind: answer, contains: /open-season/ } }
  - { id: late, tags: holdout, prompt: "It's Late", graders: { kind: answer, contains: /its-late/ } }
