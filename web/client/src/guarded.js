/**
 * Runs the game's code. What it throws is reported as uncaught, and the client's own work goes on.
 * @template A
 * @param {(argument: A) => unknown} callback @param {A} argument
 */
export function guarded(callback, argument) {
  try {
    callback(argument);
  } catch (fault) {
    queueMicrotask(() => {
      throw fault;
    });
  }
}
