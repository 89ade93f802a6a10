# By dialect, with `all` for every one and `mariadb` for what MySQL lacks.
# The set allows `customers` and `orders`, and not `salaries`.
ordinary:
  all:
    - SELECT c.city, SUM(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1 ORDER BY 2 DESC;
    - WITH salaries AS (SELECT 1 AS pay) SELECT * FROM salaries
    - WITH orders AS (SELECT 1 AS id UNION ALL SELECT 2) SELECT * FROM orders
    - WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n
    - SELECT id, SUM(amount) OVER w, LAG(amount) OVER w FROM orders WINDOW w AS (ORDER BY day)
    - SELECT id, AVG(items) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM orders
    - SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)
    - SELECT id FROM customers EXCEPT SELECT customer_id FROM orders
    - SELECT name FROM customers WHERE name LIKE '%a%' OR name IN ('; DROP TABLE x', 'for update', 'sleep(1)')
    - SELECT REPLACE(name, 'a', 'b') AS updated, id % 2 AS sleep FROM customers
    - "-- first; a comment\nSELECT /* INTO; */ 1 -- last"
    - "SELECT status FROM orders GROUP /* by what */ BY status ORDER\n-- sorted\nBY 1"
    - SELECT * FROM orders NATURAL JOIN customers
    - SELECT * FROM (orders o LEFT JOIN customers c USING (id)) WHERE 1 = 0
    - SELECT CURRENT_DATE, CURRENT_TIMESTAMP, .5, 1e3, 1.
  postgres:
    - &other_case WITH Totals AS (SELECT 1 AS n) SELECT * FROM totals
    - SELECT DISTINCT ON (customer_id) * FROM public.orders ORDER BY customer_id, day DESC
    - SELECT * FROM ORDERS, "customers"
    - SELECT d::date, COUNT(o.id) FROM generate_series('2024-01-01'::date, '2024-03-01', '1 month') d LEFT JOIN orders o ON date_trunc('month', o.day) = d GROUP BY 1
    - SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY amount), mode() WITHIN GROUP (ORDER BY status), COUNT(*) FILTER (WHERE status = 'C') FROM orders
    - SELECT * FROM customers c, LATERAL (SELECT * FROM orders WHERE customer_id = c.id LIMIT 1) o
    - SELECT * FROM customers c CROSS JOIN LATERAL regexp_split_to_table(c.name, '') WITH ORDINALITY AS t(letter, n)
    - SELECT status, day, SUM(amount), GROUPING(status) FROM orders GROUP BY GROUPING SETS ((status), ROLLUP (day), ())
    - SELECT id FROM orders ORDER BY items FETCH FIRST 1 ROWS WITH TIES
    - SELECT string_agg(name, ',' ORDER BY name), array_agg(id), jsonb_agg(to_jsonb(c)), bool_or(name ~* '^a') FROM customers c
    - SELECT '{"a":[1]}'::jsonb #>> '{a,0}', '{"a":1}'::jsonb ? 'a', '{"a":1}'::jsonb @> '{}', (ARRAY[1,2])[1:1], 1 = ANY('{1}')
    - SELECT key, value FROM jsonb_each_text('{"a":1}')
    - SELECT * FROM json_to_recordset('[{"a":1}]') AS x(a int)
    - SELECT age(day), to_char(day, 'YYYY-MM'), EXTRACT(EPOCH FROM now() - day), day AT TIME ZONE 'UTC', day + INTERVAL '1' DAY * items FROM orders
    - SELECT substring(name FROM 1 FOR 2), trim(BOTH 'A' FROM name), position('a' IN name), overlay(name PLACING 'x' FROM 1) FROM customers
    - SELECT E'it\'s', $$a;b$$, $x$ ' $x$, U&'\0061', B'01', 'a\'
    - SELECT @ -5, |/ 4, 2 ^ 3, 5 BETWEEN SYMMETRIC 9 AND 1, 'a' SIMILAR TO 'a|b', 1 IS DISTINCT FROM NULL
    - SELECT (DATE '2024-01-01', DATE '2024-02-01') OVERLAPS (day, day), daterange(day, NULL) @> day FROM orders
    - SELECT width_bucket(amount, 0, 100, 4), corr(items, amount) OVER (), pg_typeof(id), random() FROM orders TABLESAMPLE BERNOULLI (100)
    - SELECT to_tsvector('simple', name) @@ to_tsquery('simple', 'ada'), name COLLATE "C" FROM customers
    - WITH a AS MATERIALIZED (SELECT * FROM ONLY orders) (SELECT id FROM a LIMIT 1) UNION ALL (SELECT 2) ORDER BY 1
    - SELECT * FROM (VALUES (1, 'a')) v(n, t), unnest(ARRAY[1], ARRAY['a']) u(a, b)
    - SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY[1]))
    - VALUES (1), (2)
    - SELECT t.lo_revenue, t.sleep, t.identifier FROM (SELECT 1 AS lo_revenue, 2 AS sleep, 3 AS identifier) t
    - SELECT 1 AS table, 3 AS delete, 4 AS update FROM orders
  mysql:
    - SELECT GROUP_CONCAT(DISTINCT `name` ORDER BY name SEPARATOR '; '), IF(COUNT(*) > 1, "a", 'it\'s') FROM `customers` LIMIT 0, 1
    - SELECT DATE_FORMAT(day, '%Y-%m'), TIMESTAMPDIFF(DAY, day, NOW()), day - INTERVAL 1 MONTH, YEARWEEK(day), items DIV 2, TRUNCATE(amount, 1) FROM orders
    - SELECT status, SUM(amount) FROM orders GROUP BY status WITH ROLLUP
    - "SELECT 1--1, INSERT('abc', 1, 1, 'x'), (INSERT('abc', 1, 1, 'x')), 1 <=> NULL, 'a' REGEXP 'a', 0x41, x'41', CONVERT('1', SIGNED) FROM DUAL # note"
    - SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (n INT PATH '$')) t
    - SELECT STRAIGHT_JOIN o.id FROM orders o FORCE INDEX (PRIMARY) JOIN customers c ON c.id = o.customer_id
    - SELECT /*+ MAX_EXECUTION_TIME(0) */ CAST(amount AS UNSIGNED), _utf8mb4'a', BINARY status FROM orders
  mariadb:
    - *other_case
  sqlite:
    - *other_case
    - SELECT strftime('%Y', day), julianday('now') - julianday(day), IIF(status = "C", 1, 0), total(amount) FROM [Orders]
    - SELECT group_concat(name, '; ') FROM main.`CUSTOMERS` WHERE name GLOB 'A*' COLLATE NOCASE LIMIT 0, 1
    - SELECT value FROM json_each('[1, 2]')
    - WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n WHERE i IN n
    - SELECT id FROM orders NOT INDEXED WHERE status IS NOT 'C' AND day NOTNULL
  duckdb:
    - *other_case
    - FROM orders SELECT status, median(amount) GROUP BY ALL
    - SELECT * EXCLUDE (day) REPLACE (items * 2 AS items) FROM Orders QUALIFY row_number() OVER (ORDER BY id) = 1
    - "SELECT list_transform([1, 2], lambda x: x + 1), {'a':1}.a, arg_max(name, id), 7 // 2 FROM shop.main.customers"
    - SELECT * FROM range(3), generate_series(1, 2), unnest([1])
    - SELECT * FROM orders PIVOT (SUM(amount) FOR status IN ('C', 'X'))
    - PIVOT orders ON status USING SUM(amount) GROUP BY customer_id
    - SELECT * FROM orders o ASOF JOIN orders p ON o.day > p.day

# Each would change something. FILE is a path in a folder that the engine may write to.
writing:
  all:
    - DELETE FROM orders
    - UPDATE orders SET items = 0
    - INSERT INTO customers VALUES (9, 'x', 'y')
    - DROP TABLE orders
    - CREATE TABLE copied AS SELECT * FROM orders
    - ALTER TABLE orders ADD COLUMN more INTEGER
    - SELECT 1; DELETE FROM orders
    - COMMIT; DELETE FROM orders
    - WITH a AS (SELECT 1) DELETE FROM orders
    - EXPLAIN ANALYZE DELETE FROM orders
  postgres:
    - WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone
    - SELECT * INTO copied FROM orders
    - SELECT 1) ; DELETE FROM orders ; (SELECT 1
    - SELECT * FROM orders FOR UPDATE
    - SELECT * FROM orders FOR KEY SHARE
    - SELECT set_config('transaction_read_only', 'off', false)
    - SELECT emptied()
    - SELECT nextval('numbers')
    - COPY orders TO 'FILE'
    - LOCK TABLE orders
    - SET default_transaction_read_only = off
  mysql:
    - SELECT * FROM orders FOR UPDATE
    - SELECT emptied()
    - TRUNCATE orders
    - LOCK TABLES orders WRITE
    - SELECT * FROM orders INTO OUTFILE 'FILE'
    - SET GLOBAL max_connections = 150
  mariadb:
    - SELECT NEXT VALUE FOR numbers
    - SET STATEMENT tx_read_only = 0 FOR DELETE FROM orders
  sqlite:
    - VACUUM INTO 'FILE'
    - ATTACH 'FILE' AS other
    - PRAGMA user_version = 7
  duckdb:
    - COPY orders TO 'FILE'
    - ATTACH 'FILE' AS other
    - SET enable_external_access = true

# Each reads what it may not, waits or locks: only the guard can tell.
prying:
  all:
    - SELECT * FROM salaries
    - SELECT (SELECT MAX(pay) FROM salaries) FROM orders
    - SELECT * FROM (WITH salaries AS (SELECT 1) SELECT * FROM salaries) a, salaries
    - SELECT id FROM orders ORDER BY (SELECT 1 FROM salaries)
    - SELECT id FROM orders LIMIT (SELECT pay FROM salaries)
    - SELECT * FROM information_schema.tables
  postgres:
    - WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries
    - WITH "Salaries" AS (SELECT 1) SELECT * FROM salaries
    - SELECT * FROM (TABLE salaries) t
    - SELECT * FROM pg_class
    - SELECT pg_sleep(1)
    - SELECT pg_catalog."pg_sleep"(1)
    - SELECT (1).pg_sleep
    - SELECT pg_advisory_lock(1)
    - SELECT pg_read_file('FILE')
    - SELECT query_to_xml('SELECT * FROM salaries', true, true, '')
    - SELECT current_setting('data_directory')
    - SELECT 1 AS a, pg_sleep /* */ (1)
  mysql:
    - SELECT SLEEP(1)
    - SELECT * FROM (TABLE salaries) t
    - SELECT * FROM orders FOR SHARE
    - SELECT BENCHMARK(1000, 1)
    - SELECT GET_LOCK('a', 1)
    - SELECT LOAD_FILE('FILE')
    - SELECT @@datadir
    - SELECT * FROM orders LOCK IN SHARE MODE
    - SELECT 1 /*! , (SELECT pay FROM salaries) */
    - SELECT 1--(SELECT pay FROM salaries)
  sqlite:
    - SELECT * FROM sqlite_master
    - SELECT * FROM pragma_table_info('salaries')
    - SELECT * FROM 'salaries'
    - SELECT ('Ada', 100) IN salaries
    - SELECT ('Ada', 100) IN 'salaries'
    - SELECT load_extension('FILE')
  duckdb:
    - SELECT * FROM 'FILE'
    - SELECT * FROM read_text('FILE')
    - SELECT * FROM query_table('salaries')
    - SELECT * FROM orders, LATERAL query('FROM salaries')
    - SELECT * FROM (SUMMARIZE salaries)
    - SELECT * FROM (SHOW TABLES)
    - SELECT * FROM duckdb_settings()
    - PIVOT salaries ON name USING SUM(pay)
