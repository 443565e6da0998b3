import { fill } from "./dom.js";
import { failure } from "./widgets/states.js";

/**
 * Calls `step` again and again until the user leaves, with a pause of `milliseconds()` between. It
 * outlasts a restart of the service, and says in `trouble` what is wrong meanwhile.
 */
export async function poll(step, { signal, trouble, milliseconds = () => 5000 }) {
  let pause = milliseconds();
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      const began = performance.now();
      await step();
      fill(trouble);
      // A step that is much work for the service is taken less often.
      pause = Math.min(10_000, Math.max(milliseconds(), 3 * (performance.now() - began)));
    } catch (error) {
      fill(trouble, failure(error, { isHarmless: true }));
      if (!error.isPassing) return;
      pause = 2000;
    }
  }
}
