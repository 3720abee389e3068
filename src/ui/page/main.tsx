import { render } from 'preact';
import type { BootData } from '../server/protocol.js';
import { App } from './app.js';
import { createDataSource } from './source.js';

const boot = JSON.parse(document.getElementById('boot')?.textContent ?? '') as BootData;
const root = Object.assign(document.createElement('div'), { id: 'page' });
document.body.prepend(root);
render(<App source={createDataSource(boot)} flags={boot.options} />, root);
