changelog: bronze.orders
base: silver.orders
key: [id]
order-by: [lsn]
op-column: op
event-time: changed_at
column-type:
  amount: decimal(12,2)
# Each commit's earliest event sets the watermark. The default of 3 lags more, and has fewer late events.
window: 1
