"""A standalone Spark master and its workers, on loopback, and what they have done."""
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

# A loaded machine can take this long to start several JVMs.
PATIENCE_S = 400

# Short runs never repay the optimizing compiler, a parallel collector or the checks on classes.
QUICK_JAVA = ("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData "
              "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")

# Each worker has one core, and no task starts until both have an executor. So a stage of two tasks
# or more runs on both, however slow either is.
DEFAULTS = """
spark.cores.max 2
spark.scheduler.minRegisteredResourcesRatio 1
spark.scheduler.maxRegisteredResourcesWaitingTime {patience}s
spark.driver.memory 512m
spark.executor.memory 512m
spark.sql.shuffle.partitions 2
spark.sql.codegen.wholeStage false
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.rolling.enabled false
spark.eventLog.dir {events}
spark.master.rest.enabled false
spark.weft.rowsPerPart 20000
"""


def wait_for(find, what, patience_s=PATIENCE_S):
    """Return the first true result of `find`."""
    deadline = time.monotonic() + patience_s
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Cluster:
    def __init__(self, environment, folder):
        self.folder = Path(folder)
        self.events = self.folder / "events"
        self.temporary = self.folder / "tmp"
        for made in (self.events, self.temporary):
            made.mkdir(parents=True)
        (self.folder / "spark-defaults.conf").write_text(
            DEFAULTS.format(patience=PATIENCE_S, events=self.events))
        # Without its zipped copy of pyspark, which each Python would compile anew.
        installed = next(Path(environment).glob("lib/python*/site-packages/pyspark"))
        for name in ("bin", "jars"):
            (self.folder / name).symlink_to(installed / name)
        self.env = {
            "PATH": f"{environment}/bin:{os.environ['PATH']}",
            "SPARK_HOME": str(self.folder),
            "SPARK_CONF_DIR": str(self.folder),
            "PYSPARK_PYTHON": f"{environment}/bin/python",
            "JAVA_TOOL_OPTIONS": f"{QUICK_JAVA} -Djava.io.tmpdir={self.temporary}",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "OPENBLAS_NUM_THREADS": "1",
            "WEFT_SPARK_WAIT": str(PATIENCE_S),
        }
        self.daemons = {}
        self.url = None

    def start(self, name, kind, *arguments):
        """Port 0 lets the kernel choose."""
        with open(self.folder / f"{name}.log", "w") as log:
            self.daemons[name] = subprocess.Popen(
                [f"{self.env['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{kind}",
                 "--host", "127.0.0.1", "--port", "0", "--webui-port", "0", *arguments],
                env={**os.environ, **self.env, "SPARK_DAEMON_MEMORY": "128m"},
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                start_new_session=True)

    def await_log(self, name, pattern):
        def find():
            text = (self.folder / f"{name}.log").read_text()
            assert self.daemons[name].poll() is None, text
            return re.search(pattern, text)

        return wait_for(find, f"'{pattern}' from {name}")

    def start_master(self):
        self.start("master", "master.Master")
        self.url = self.await_log("master", r"Starting Spark master at (\S+)\n")[1]
        self.await_log("master", "New state: ALIVE")

    def start_workers(self, *names):
        for name in names:
            self.start(name, "worker.Worker", "--cores", "1", "--memory", "512m",
                       "--work-dir", self.folder / name, self.url)
        for name in names:
            self.await_log(name, "Successfully registered with master")

    def stop(self):
        """A worker's executors are in its process group, and their Pythons end with them."""
        for daemon in self.daemons.values():
            os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()

    def workers_that_decoded(self):
        """By Spark's own log of tasks, and the folders that the workers made for executors."""
        names = set()
        for log in self.events.glob("app-*"):
            for event in map(json.loads, log.read_text().splitlines()):
                if event["Event"] != "SparkListenerTaskEnd":
                    continue
                task = event["Task Info"]
                if any(metric["Name"] == "data returned from Python workers"
                       for metric in task["Accumulables"]):
                    names |= {executor.parents[1].name for executor in
                              self.folder.glob(f"*/{log.name}/{task['Executor ID']}")}
        return names
