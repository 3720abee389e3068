// The manual's shell examples that need nats-server. It listens on loopback, at a port of its choice.
import { testExamples } from '../support/examples.js';
import { PATH } from '../support/sweep.js';

const ADDRESS = /client connections on (127\.0\.0\.1:\d+)/;

testExamples('fleet', () => ({
  programs: {
    'nats-server': `PATH='${PATH}:${process.env.PATH}:/usr/sbin' exec nats-server -a 127.0.0.1 -p -1 -sd "$HOME/nats" "$@"`,
  },
  fillIn: (text, printed) => text.replaceAll('HOST', () => ADDRESS.exec(printed)[1]),
}));
