// Upload, job, wait and predict, against the types that were generated beside this file.

import createClient from "openapi-fetch";
import type { paths } from "./api.js";

export async function drive(baseUrl: string): Promise<[number | null | undefined, unknown]> {
  const api = createClient<paths>({ baseUrl });
  const dataset = await api.POST("/v1/datasets", { body: { x: [1, 2], y: [2, 4] } });
  if (dataset.error) throw new Error(dataset.error.code);

  const least = { dataset_id: dataset.data.id, target: "y" };
  await api.POST("/v1/jobs", { body: least });
  // @ts-expect-error: a job needs a target.
  await api.POST("/v1/jobs", { body: { dataset_id: dataset.data.id } });
  const submitted = await api.POST("/v1/jobs", {
    body: { ...least, model: { type: "mlp", hidden: [6] }, stopping: { max_iterations: 50 } },
  });
  if (submitted.error || !("id" in submitted.data)) throw new Error("It was not accepted.");

  const job = await api.GET("/v1/jobs/{job_id}", {
    params: { path: { job_id: submitted.data.id }, query: { wait: 60 } },
  });
  if (!job.data?.result) throw new Error("It has not succeeded.");

  const answer = await api.POST("/v1/models/{ref}/predict", {
    params: { path: { ref: job.data.result.model_id } },
    body: { instances: [{ x: 1.5 }], interval: 0.8 },
  });
  if (typeof answer.data !== "object") throw new Error("It was refused, or answered in CSV.");
  return [job.data.result.metrics.test?.r2, answer.data.predictions];
}
