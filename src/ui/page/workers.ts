/** The page's Web Workers are one script, because they share most of their code. */
void (self.name === 'search' ? import('./search-worker.js') : import('./worker.js'));
