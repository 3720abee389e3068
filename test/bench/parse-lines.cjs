// The least that any reader of JSON Lines in Node must do: parse each line, and keep nothing.
const { createReadStream } = require('node:fs');

let rest = '';
createReadStream(process.argv[2], 'utf8').on('data', (text) => {
  const lines = (rest + text).split('\n');
  rest = lines.pop();
  for (const line of lines) JSON.parse(line);
});
