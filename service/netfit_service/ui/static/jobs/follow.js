import { get, url } from "../api.js";
import { isSearch } from "./describe.js";

// The service thins a history to 2,000 points, so one that has outgrown this is read afresh.
const MOST_POINTS = 4000;

/** The job and its history now. With `known`, an earlier answer, only new points are fetched. */
export async function readJob(id, known) {
  // The job first: once it has ended, the history that follows is whole.
  const job = await get(url`v1/jobs/${id}`);
  const isContinued = known?.job.attempts === job.attempts && known.history.length < MOST_POINTS;
  const kept = isContinued ? known.history : [];
  const { items } = await get(url`v1/jobs/${id}/history?after=${kept.at(-1)?.iteration ?? -1}`);
  return { job, history: kept.concat(items) };
}

/**
 * The point of the history that the job stands at: its latest or, once it has ended, that of the
 * weights which were kept. A job of several networks has no such point.
 */
export function keptPoint({ job, history }) {
  if (!job.result || isSearch(job)) return history.at(-1);
  if (history.some(({ stage }) => stage !== history[0].stage)) return undefined;
  const isValidated = history.some((point) => point.validation_cost != null);
  // A Bayesian penalty changes as it goes, so its costs do not compare.
  if (!isValidated && job.spec.regularizer.type === "bayesian") return history.at(-1);
  const cost = (point) => (isValidated ? point.validation_cost : point.cost) ?? Infinity;
  return history.reduce((best, point) => (cost(point) <= cost(best) ? point : best), history[0]);
}
