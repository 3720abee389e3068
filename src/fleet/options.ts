export interface NatsFlags {
  nats?: string;
  natsCreds?: string;
  natsNkey?: string;
  natsCa?: string;
  natsCert?: string;
  natsKey?: string;
  queue?: string;
}

export const QUEUE_NAME = /^[\w-]{1,32}$/;
export const DEFAULT_QUEUE = 'default';
export const DEFAULT_LEASE_SECONDS = 60;
