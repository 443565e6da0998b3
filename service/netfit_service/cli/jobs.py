from typing import Annotated

import typer

from netfit_service.cli.common import (
    After,
    AllTags,
    AsJson,
    Before,
    Limit,
    Named,
    Status,
    Url,
    WithTags,
    connected,
    fail,
    filters,
    is_listing,
    write_json,
)

commands = typer.Typer(subcommand_metavar="[COMMAND]")

JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")]


@commands.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    status: Annotated[
        list[str] | None,
        typer.Option(
            help="queued, running, succeeded, failed or cancelled. Repeatable.", metavar="STATUS"
        ),
    ] = None,
    name: Named = None,
    tag: WithTags = None,
    after: After = None,
    before: Before = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List jobs, newest first, or act on one."""
    if is_listing(context):
        from netfit_service.cli import reports

        with connected(url) as client:
            query = filters(name, tag, after, before)
            jobs = list(client.jobs(status=status, limit=limit, brief=not as_json, **query))
            (write_json if as_json else reports.print_jobs)(jobs)


@commands.command()
def show(job_id: JobId, as_json: AsJson = False, url: Url = None) -> None:
    """Describe a job as it is now."""
    from netfit_service.cli import reports

    with connected(url) as client:
        if as_json:
            write_json(client.job(job_id))
        else:
            reports.print_job(client, client.job(job_id))


@commands.command()
def wait(job_id: JobId, as_json: AsJson = False, url: Url = None) -> None:
    """Follow a job to its end. Ctrl-C leaves it running."""
    from netfit_service.cli import watching

    with connected(url) as client:
        try:
            watching.follow(client, job_id, as_json=as_json)
        except KeyboardInterrupt:
            fail(f"The job goes on. `netfit jobs cancel {job_id}` ends it.", Status.INTERRUPTED)


@commands.command()
def stop(job_id: JobId, as_json: AsJson = False, url: Url = None) -> None:
    """End a job early, and keep its best weights as a model."""
    with connected(url) as client:
        client.stop(job_id)
    wait(job_id, as_json, url)


@commands.command()
def cancel(job_id: JobId, as_json: AsJson = False, url: Url = None) -> None:
    """End a job with no model."""
    with connected(url) as client:
        job = client.cancel(job_id)
        if as_json:
            write_json(job)
        else:
            print(f"Cancelled {job['id']}.")


@commands.command("tag")
def set_tags(job_id: JobId, tags: AllTags = None, url: Url = None) -> None:
    """Set a job's tags."""
    with connected(url) as client:
        client.update_job(job_id, tags=tags or [])


@commands.command()
def delete(job_id: JobId, url: Url = None) -> None:
    """Delete a job that has ended. Its model stays."""
    with connected(url) as client:
        client.delete_job(job_id)
