import os
import queue
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module

import pytest

from indoubt.core.history import Local
from indoubt.runtime import real

driver = import_module(os.environ["DRIVER"])
IS_PYMYSQL = driver.__name__ == "pymysql"
PLAIN = {"ssl_disabled": True} if IS_PYMYSQL else {"ssl_mode": "DISABLED"}
ENCRYPTED = {"ssl": {"check_hostname": False}} if IS_PYMYSQL else {"ssl_mode": "REQUIRED"}


def connect(way=PLAIN, **options):
    login = {"user": "shop", "password": os.environ["MARIADB_PASSWORD"], "database": "shop"}
    return closing(driver.connect(host="127.0.0.1", port=int(os.environ["MARIADB_PORT"]), **login, **way, **options))


def ask(connection, sql, *args):
    with connection.cursor() as cursor:
        cursor.execute(sql, args or None)
        return [row[0] for row in cursor.fetchall()] if cursor.description else cursor.rowcount


@pytest.fixture(scope="session")
def admin():
    with connect(autocommit=True) as connection:
        ask(connection, "DROP TABLE IF EXISTS sent, claims")
        ask(connection, "CREATE TABLE sent (id int, note text, at datetime DEFAULT CURRENT_TIMESTAMP)")
        ask(connection, "CREATE TABLE claims (id int PRIMARY KEY, n int DEFAULT 0, at datetime DEFAULT NOW())")
        yield connection


@pytest.fixture(autouse=True)
def empty(admin):
    for sql in ("DELETE FROM sent", "DELETE FROM claims", "INSERT INTO claims (id) VALUES (1), (2)"):
        ask(admin, sql)


each_lock = pytest.mark.parametrize(
    "lock",
    [
        pytest.param("SELECT 1", marks=pytest.mark.fails_with("duplicate-effect", "switch")),
        "SELECT 1 FROM claims WHERE id = 1 FOR UPDATE",
        "SELECT GET_LOCK('mail', 10)",
    ],
)


def send_once(world, db):
    if not ask(db, "SELECT 1 FROM sent"):
        ask(db, "INSERT INTO sent (id) VALUES (1)")
        db.commit()
        world.emit("mail.sent", to="a")


@pytest.mark.explore(max_faults=1, only=["switch"])
@each_lock
def test_select_then_insert(world, lock):
    def job():
        with connect() as db:
            assert ask(db, lock) == [1]
            send_once(world, db)

    world.race(job, job, attempts=1)


def two_writes(db):
    assert ask(db, "SELECT GET_LOCK('mine', 0)") == [1]
    for number in (1, 2):
        ask(db, "INSERT INTO sent (id, note) VALUES (%s, %s)", number, "it's; commit; ü")
        db.commit()


@pytest.mark.parametrize("source", ["own", "fixture", "encrypted", "arranged"])
@pytest.mark.parametrize(
    ("fault", "left"), [("1:crash_before", [1, 2]), ("1:crash_after", [1, 1, 2]), ("2:store_error", [1, 1, 2])]
)
def test_only_commits_are_kept(admin, world, source, fault, left):
    def own():
        with connect() as connection:
            two_writes(connection)

    with connect(ENCRYPTED if source == "encrypted" else PLAIN) as db:
        ask(db, "SET time_zone = '+02:00'")
        if source == "arranged":
            ask(db, "INSERT INTO sent (id) VALUES (0)")
        world.inject(f"sql.commit#{fault}")
        world.run(own if source == "own" else lambda: two_writes(db))
        assert ask(admin, "SELECT id FROM sent ORDER BY id") == [0] * (source == "arranged") + left
        assert ask(db, "SELECT @@time_zone") == ["+02:00"]


def test_each_statement_is_one_point(world):
    def job():
        with connect() as db:
            db.begin()
            two_writes(db)

    world.run(job)
    points = [each.point[4:] for each in world.history.of(Local)]
    assert points == ["begin", "select", "insert", "commit", "insert", "commit"]


def bump(*rows, pause_s=0):
    with connect() as db:
        for row in rows:
            ask(db, "UPDATE claims SET n = n + 1 WHERE id = %s", row)
            time.sleep(pause_s)
        db.commit()


@pytest.mark.fails_with("1213", "UPDATE claims", "wait for each other")
def test_a_deadlock_is_named(world):
    world.race(lambda: bump(1, 2, pause_s=1), lambda: bump(2, 1, pause_s=1), attempts=1)


def test_a_deadlocks_victim_is_tried_again(admin, world):
    world.race(lambda: bump(1, 2, pause_s=1), lambda: bump(2, 1, pause_s=1))
    assert ask(admin, "SELECT n FROM claims") == [2, 2]


def test_waiters_in_a_row_are_no_deadlock(admin, world):
    world.race(*[lambda: bump(1, pause_s=1)] * 3, attempts=1)
    assert ask(admin, "SELECT n FROM claims") == [3, 0]


@pytest.mark.parametrize(("suffix", "waited_s"), [("", 7), ("NOWAIT", 0)])
def test_a_lock_timeout_passes_in_virtual_time(world, suffix, waited_s):
    def impatient():
        with connect() as db, pytest.raises(driver.OperationalError, match="1205"):
            ask(db, "SET innodb_lock_wait_timeout = 7")
            since = time.monotonic()
            ask(db, f"SELECT 1 FROM claims FOR UPDATE {suffix}")
        return round(time.monotonic() - since)

    assert world.race(lambda: bump(1, pause_s=30), impatient, attempts=1)[1] == waited_s


@pytest.mark.fails_with("the test itself holds")
def test_a_lock_of_the_tests_is_an_error(world):
    with connect() as db:
        ask(db, "UPDATE claims SET n = 5")
        world.run(bump, 1)


def test_a_leaked_transaction_gives_way_to_the_test(admin, world):
    with connect() as db:
        world.run(ask, db, "UPDATE claims SET n = 5")
        ask(admin, "UPDATE claims SET n = n + 1")
    assert ask(admin, "SELECT n FROM claims") == [1, 1]


def test_the_clock_is_the_worlds(admin, world):
    world.clock.set(then := datetime(2031, 5, 6, 7, 8, 9, tzinfo=UTC))
    world.run(ask, admin, "INSERT INTO sent (note) VALUES ('sysdate()')")
    for reading in ("NOW()", "SYSDATE()", "CURRENT_TIMESTAMP", "at"):
        assert ask(admin, f"SELECT UNIX_TIMESTAMP({reading}) FROM sent WHERE note = 'sysdate()'") == [then.timestamp()]


def test_a_connection_leaves_the_world_as_it_came(admin):
    assert ask(admin, "SELECT @@innodb_lock_wait_timeout") == [50]
    assert abs(ask(admin, "SELECT UNIX_TIMESTAMP()")[0] - time.time()) < 60


@pytest.mark.explore(max_faults=1, only=["crash_after"])
@pytest.mark.parametrize("expiry_s", [20, pytest.param(10**8, marks=pytest.mark.fails_with("never-finished"))])
def test_a_lease(world, expiry_s):
    def job():
        with connect(autocommit=True) as db:
            ask(db, "DELETE FROM claims WHERE id = 3 AND at < NOW() - INTERVAL %s SECOND", expiry_s)
            ask(db, "INSERT INTO claims (id) VALUES (3)")
            ask(db, "DELETE FROM claims WHERE id = 3")

    world.run(job)


SESSION = "SELECT CAST(CONCAT_WS(' ', @kept, @tenant, @@time_zone, @@sql_select_limit, DATABASE()) AS char)"


@pytest.mark.parametrize("way", [PLAIN, ENCRYPTED], ids=["plain", "encrypted"])
@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_crash_puts_the_session_back(world, way, is_earlier):
    def leave_things():
        ask(db, "SET @kept = 'lost', @tenant = 7, time_zone = '+05:00', sql_select_limit = 1")
        ask(db, "CREATE TEMPORARY TABLE `batch` (id int)")
        ask(db, "PREPARE peek FROM 'SELECT 1'")
        db.select_db("mysql")

    def job():
        if not is_earlier and time.time() < began + 0.5:
            leave_things()
        world.emit("mail.sent")

    with connect(way, autocommit=True) as db:
        ask(db, "SET @kept = 'it''s', time_zone = '+02:00'")
        before, began = ask(db, SESSION), time.time()
        if is_earlier:
            world.run(leave_things)
        world.inject("mail.sent#1:crash_before")
        world.run(job)
        assert ask(db, SESSION) == before
        for gone in ("SELECT * FROM batch", "EXECUTE peek"):
            with pytest.raises(driver.Error, match=r"1146|1243"):
                ask(db, gone)


def test_a_sleep_passes_in_the_worlds_time(admin, world):
    began = time.time()
    assert world.run(ask, admin, "SELECT SLEEP(GREATEST(1, %s)), 'sleep(5)'", 600.0) == [0]
    assert round(time.time() - began) == 600


def rows_of_each(cursor):
    found = [list(cursor.fetchall())]
    while cursor.nextset():
        found.append(list(cursor.fetchall()))
    return [rows for rows in found if rows]


STEPS = (
    "INSERT INTO sent (id) VALUES (1); SELECT 7; UPDATE claims SET n = n + 10 WHERE id = 1; SELECT MAX(n) FROM claims;"
)
HANDLER = "DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;"


@pytest.mark.parametrize("autocommit", [False, True])
@pytest.mark.parametrize("body", [None, STEPS, f"{HANDLER} START TRANSACTION; {STEPS} COMMIT;"], ids=str)
def test_several_statements_wait_for_a_lock_and_run_once(admin, world, body, autocommit):
    def job():
        with connect(autocommit=autocommit, client_flag=1 << 16) as db, db.cursor() as cursor:
            cursor.execute("CALL steps()" if body else STEPS)
            found = rows_of_each(cursor)
            db.commit()
            return found

    ask(admin, f"CREATE OR REPLACE PROCEDURE steps() BEGIN {body or ''} END")
    assert world.race(lambda: bump(1, pause_s=30), job, attempts=1)[1] == [[(7,)], [(11,)]]
    assert ask(admin, "SELECT id FROM sent") == [1]


@pytest.mark.fails_with("cannot be sent again")
def test_a_procedure_that_waits_after_a_commit_is_an_error(admin, world):
    ask(admin, "CREATE OR REPLACE PROCEDURE steps() BEGIN DELETE FROM sent; COMMIT; UPDATE claims SET n = 5; END")
    world.race(lambda: bump(1, pause_s=30), lambda: ask(admin, "CALL steps()"))


def test_a_later_statements_error_comes_with_its_result(world):
    with connect(client_flag=1 << 16) as db, db.cursor() as cursor:
        cursor.execute("SELECT 7; SELECT * FROM absent")
        assert list(cursor.fetchall()) == [(7,)]
        with pytest.raises(driver.Error, match="absent"):
            cursor.nextset()
        assert ask(db, "SELECT 8") == [8]


def test_an_unbuffered_cursor_waits_for_a_lock(world):
    def job():
        with connect() as db, db.cursor(import_module(f"{driver.__name__}.cursors").SSCursor) as cursor:
            cursor.execute("SELECT n FROM claims ORDER BY id FOR UPDATE")
            return list(cursor)

    assert world.race(lambda: bump(2, pause_s=30), job, attempts=1)[1] == [(0,), (1,)]


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        ("SELECT SLEEP(10)", ([0], 10)),
        ("SELECT SLEEP(id * 3) FROM claims", ([0, 0], 9)),
        ("SELECT SLEEP(10) FROM sent", ([], 0)),
        ("SELECT SLEEP(600)", (1969, 20)),
        ("SET STATEMENT max_statement_time = 5 FOR SELECT SLEEP(10)", (1969, 5)),
        ("UPDATE claims SET n = 9", (1969, 20)),
        ("SELECT GET_LOCK('held', 600)", ([None], 20)),
        ("SET STATEMENT max_statement_time = 0 FOR SELECT n FROM claims WHERE id = 1 FOR UPDATE", ([1], 30)),
    ],
)
def test_max_statement_time_passes_in_the_worlds_time(world, sql, outcome):
    def job():
        with connect(init_command="SET max_statement_time = 20") as db:
            began = time.time()
            try:
                ending = ask(db, sql)
            except driver.OperationalError as error:
                ending = error.args[0]
            return ending, round(time.time() - began)

    with connect() as holder:
        world.run(ask, holder, "SELECT GET_LOCK('held', 0)")
        assert world.race(lambda: bump(1, pause_s=30), job, attempts=1)[1] == outcome


class SlowToEnd:
    def __del__(self):
        real.sleep(0.01)


@pytest.mark.explore(max_faults=1, only=["switch"])
@each_lock
def test_a_threads_own_connection_ends_with_it(world, lock):
    own = threading.local()

    def job():
        own.first, own.db = SlowToEnd(), connect().thing
        assert ask(own.db, lock) == [1]
        send_once(world, own.db)

    world.race(job, job, job, attempts=1)


def test_a_crash_spares_another_threads_connection(world):
    own, orders, answers = threading.local(), queue.Queue(), queue.Queue()

    def work():
        own.db = connect(autocommit=True).thing
        while sql := orders.get():
            try:
                answers.put(ask(own.db, sql))
            except driver.Error as error:
                answers.put(error)

    def by_worker():
        orders.put("SELECT 1")
        return answers.get()

    threading.Thread(target=work, daemon=True).start()
    assert by_worker() == [1]
    world.inject("mail.sent#1:crash_before")
    world.run(world.emit, "mail.sent")
    assert by_worker() == [1]
    orders.put(None)
