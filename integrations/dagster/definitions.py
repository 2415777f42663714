"""A base table as a Dagster asset. tidemark speaks Dagster Pipes, so it needs no wrapper."""

import dagster as dg


@dg.asset(key=["db", "orders"], kinds={"iceberg"})
def orders(context: dg.AssetExecutionContext, pipes: dg.PipesSubprocessClient) -> dg.MaterializeResult[None]:
    return pipes.run(context=context, command=["tidemark", "merge", "--base", "db.orders"]).get_materialize_result()


defs = dg.Definitions(
    assets=[orders],
    schedules=[dg.ScheduleDefinition(name="merge_orders", target=orders, cron_schedule="*/15 * * * *")],
    resources={"pipes": dg.PipesSubprocessClient()},
)
