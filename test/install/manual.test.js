// The manual's shell examples that need the registry. Global installs go to a temporary folder.
import { sandbox } from '../support/command.js';
import { testExamples } from '../support/examples.js';
import { NPM_ENV, repository } from './support.js';

testExamples('install', (box, page) => {
  const elsewhere = sandbox();
  // The README's reader stands in a checkout, and the others in a project of their own.
  const source = page === 'README.md' ? repository(box, '.') : repository(elsewhere);
  if (!box.exists('package.json')) box.write('package.json', '{}');
  elsewhere.write('global/lib/.keep', '');
  return {
    env: {
      ...NPM_ENV,
      npm_config_prefix: elsewhere.path('global'),
      PATH: `${elsewhere.path('global/bin')}:${NPM_ENV.PATH}`,
    },
    fillIn: (text) => text.replaceAll('SOURCE', source),
  };
});
