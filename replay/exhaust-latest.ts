import {
  concatMap,
  defer,
  finalize,
  from,
  Subject,
  throttle,
  type ObservableInput,
  type OperatorFunction,
} from 'rxjs';

/**
 * Runs `work` for one value at a time. Like `exhaustMap`, it drops the values that arrive meanwhile,
 * except that it keeps the latest and runs `work` for it next. So a burst of changes causes one more
 * run, and the last change is never missed.
 */
export function exhaustLatest<Value, Result>(
  work: (value: Value) => ObservableInput<Result>,
): OperatorFunction<Value, Result> {
  return (values) =>
    defer(() => {
      const idle = new Subject<void>();
      return values.pipe(
        throttle(() => idle, { leading: true, trailing: true }),
        concatMap((value) => from(work(value)).pipe(finalize(() => idle.next()))),
      );
    });
}
