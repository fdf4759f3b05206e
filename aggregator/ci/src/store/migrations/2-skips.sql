-- A skipped push names the run before it, if that passed. Else a run after it would build it anew.
UPDATE runs SET state = json_replace(runs.state, '$.ended.skipped.by', json_object(
    'run', earlier.id, 'attempt', earlier.attempts, 'archive', earlier.state ->> '$.ended.passed.archive'))
FROM (
    SELECT id, repo, workflow, max(iif(state -> '$.ended.skipped' IS NULL, number, NULL))
        OVER (PARTITION BY repo, ref, workflow ORDER BY number) AS last_run
    FROM runs WHERE base_ref IS NULL
) AS lane
JOIN pipelines ON (pipelines.repo, pipelines.number) = (lane.repo, lane.last_run)
JOIN runs AS earlier ON (earlier.pipeline, earlier.workflow) = (pipelines.id, lane.workflow)
WHERE runs.id = lane.id AND runs.state -> '$.ended.skipped' NOT NULL AND earlier.status = 'success';
