// The manual's shell examples that need jq. querying.test.js checks what the queries give.
import { testExamples } from '../support/examples.js';

testExamples('queries');
