/** Answers workers' requests. A worker that gets no response repeats its request. */
import type { Msg } from '@nats-io/transport-node';
import { hasBlob, putBlob } from '../../../ledgers/blobs.js';
import { ReplayError } from '../../../ledgers/errors.js';
import { ALL_WORK } from '../../../projections/sweep/set-aside.js';
import type { RunnerLedger } from '../../runner/context/runner-ledger.js';
import type { Log } from '../../system/log.js';
import { eventToLine } from '../batch.js';
import type { Bucket } from '../bucket.js';
import { callNats } from '../nats-link.js';
import {
  requestSchema,
  tryParseJson,
  type RequestOf,
  type Responses,
  type WorkerRequest,
} from '../protocol.js';
import type { Dispatcher } from './dispatcher.js';
import type { Roster } from './roster.js';

export class RequestHandler {
  /** When a worker last sent a request, other than one for work that it is set aside from. */
  lastRequestMs = performance.now();
  private readonly printedLines = new Set<string>();
  private readonly outputBlobs = new Map<string, Promise<string>>();

  constructor(
    private readonly ledger: RunnerLedger,
    private readonly dispatcher: Dispatcher,
    private readonly roster: Roster,
    private readonly bucket: Bucket,
    private readonly outgoingStore: string,
    private readonly log: Log,
  ) {}

  async handle(message: Msg): Promise<void> {
    const parsedRequest = requestSchema.safeParse(
      tryParseJson(await this.bucket.decodeMessage(message.data)),
    );
    if (!parsedRequest.success) return;
    try {
      const answer = await this.responseTo(parsedRequest.data);
      if (answer !== 'set-aside') this.lastRequestMs = performance.now();
      const response = await this.bucket.encodeMessage(JSON.stringify(answer));
      await callNats(() => Promise.resolve(message.respond(response)));
    } catch (error) {
      // A bad request from one worker must not stop the sweep.
      if (!(error instanceof ReplayError) || error.code !== 'bad-input') throw error;
      this.log.warn(`a worker's ${parsedRequest.data.ask} was refused: ${error.message}`);
    }
  }

  private sayOnce(line: string): void {
    if (!this.printedLines.has(line)) this.log.notice(line);
    this.printedLines.add(line);
  }

  private async responseTo(request: WorkerRequest): Promise<Responses[WorkerRequest['ask']]> {
    switch (request.ask) {
      case 'hello':
        return true;
      case 'brief':
        this.sayOnce(`worker ${request.worker} has joined`);
        this.roster.noteAlive(request.worker, request.holder);
        return this.dispatcher.describeJob(request);
      case 'unfit':
        await this.dispatcher.recordUnfit(request);
        return true;
      case 'failed':
        await this.roster.recordUnfit({ worker: request.worker, work: ALL_WORK }, request.reason);
        return true;
      case 'claim':
        return this.dispatcher.claim(request);
      case 'confirm':
        return this.dispatcher.confirm(request);
      case 'blob':
        return this.upload(request);
      case 'output':
        return this.storeOutput(request.run);
    }
  }

  /**
   * Blobs are uploaded only on request, since a worker may have them cached from an earlier sweep.
   */
  private async upload({ name, again }: RequestOf<'blob'>): Promise<boolean> {
    for (const store of [this.outgoingStore, this.ledger.path]) {
      if (!(await hasBlob(store, name))) continue;
      await this.bucket.put(store, name, again);
      return true;
    }
    return false;
  }

  /**
   * Stores a run's output as a blob. The result is cached, since reading the output from the ledger
   * may take longer than a worker waits for a response.
   */
  private storeOutput(run: string): Promise<string> {
    const { ledger } = this;
    async function* lines() {
      for await (const entry of ledger.readEntries(run)) {
        if (entry.type === 'stream.event') yield Buffer.from(eventToLine(entry));
      }
    }
    const blob = this.outputBlobs.get(run) ?? putBlob(this.outgoingStore, lines());
    this.outputBlobs.set(run, blob);
    return blob;
  }
}
