-- Looks up the orders of 50 customers, with no index to help. So each lookup steps through all
-- 4,000 orders, and sqlite3BtreeNext is called about 200,000 times.
-- To see what an index saves, remove the dashes before "create index".
create table orders(id integer primary key, customer int, cents int);
insert into orders select value, value % 500, value * 37 % 9000 from generate_series(1, 4000);
-- create index by_customer on orders(customer);

select 'The best customer spent ' || max((select sum(cents) from orders where customer = +value))
from generate_series(1, 50);
