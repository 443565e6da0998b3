"""Upload, job, wait and predict, through the Python client that was generated beside this file."""

import json
import sys
from io import BytesIO

from netfit_client import Client, models
from netfit_client.api.datasets import upload_dataset_v1_datasets_post as upload
from netfit_client.api.jobs import get_job_v1_jobs_job_id_get as get_job
from netfit_client.api.jobs import list_jobs_v1_jobs_get as list_jobs
from netfit_client.api.jobs import submit_job_v1_jobs_post as submit
from netfit_client.api.models import predict_v1_models_ref_predict_post as predict
from netfit_client.types import File

with Client(sys.argv[1], httpx_args={"trust_env": False}) as client:
    dataset = upload.sync(client=client, body=File(BytesIO(sys.stdin.buffer.read())), name="wave")
    request = models.JobRequest(
        dataset_id=dataset.id,
        target="y",
        name="generated",
        model=models.JobMlp(hidden=[6]),
        stopping=models.JobStopping(max_iterations=50),
        promote=models.JobPromote(alias="production"),
    )
    job = get_job.sync(submit.sync(client=client, body=request).id, client=client, wait=60)
    rows = models.PredictRequest(instances=[[1.5, 0]], interval=0.8, gradients=True)
    answer = predict.sync("generated@production", client=client, body=rows)
    assert isinstance(answer, models.Predictions), answer
    seen = {
        "request": job.request.to_dict(),
        "r2": job.result.metrics.test.r2,
        "listed": [one.id for one in list_jobs.sync(client=client, name="generated").items],
        "job": job.id,
        "answer": answer.to_dict(),
        "refusal": get_job.sync("job_0", client=client).code,
    }
    print(json.dumps(seen))
