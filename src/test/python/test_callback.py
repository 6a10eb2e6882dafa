import os
import shutil
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import stand_ins
from test_commands import EMPTY, SOUND

with mock.patch.dict(sys.modules, stand_ins.MODULES):
    from zdoctor import CheckpointCallback, _callback


class CallbackTest(unittest.TestCase):
    def setUp(self):
        self.run_folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.run_folder)
        self.args = SimpleNamespace(output_dir=str(self.run_folder), save_on_each_node=False, save_total_limit=None)

    def train(self, saves, ranks=3, absent=(), last_rank_first=lambda: None, trial="", **options):
        """Returns the step at which each rank ended, and the log.

        After each step, a later callback on the last rank writes the next sample of `saves`, unless that is None.
        """
        store, step_together = stand_ins.Store(), threading.Barrier(ranks, timeout=60)

        def rank_runs(rank):
            stand_ins.job.__dict__.update(rank=rank, size=ranks, store=store)
            callback = mock.Mock() if rank in absent else CheckpointCallback(**options)
            state = SimpleNamespace(global_step=0, is_hyper_param_search=bool(trial))
            control = SimpleNamespace(should_training_stop=False)
            callback.on_train_begin(self.args, state, control, model=None)
            while state.global_step < len(saves) and not control.should_training_stop:
                callback.on_step_begin(self.args, state, control, model=None)
                step_together.wait()
                sample = saves[state.global_step]
                state.global_step += 1
                if sample:
                    callback.on_save(self.args, state, control, model=None)
                if sample and rank == ranks - 1:
                    last_rank_first()
                    shutil.copytree(sample, self.run_folder / trial / f"checkpoint-{state.global_step}")
            callback.on_train_end(self.args, state, control, model=None)
            return state.global_step

        with self.assertLogs("zdoctor", "INFO") as log, ThreadPoolExecutor(ranks) as pool:
            return list(pool.map(rank_runs, range(ranks))), [(each.levelname, each.message) for each in log.records]

    def test_each_save_is_checked_once_after_the_slowest_rank(self):
        steps, log = self.train([SOUND, EMPTY, SOUND], last_rank_first=lambda: time.sleep(0.5))
        self.assertEqual(steps, [3, 3, 3])
        self.assertEqual([level for level, _ in log], ["INFO", "ERROR", "INFO"])
        self.assertIn("empty-tensor", log[1][1])

    def test_all_ranks_stop_at_the_same_step(self):
        self.assertEqual(self.train([SOUND, EMPTY, None, None], stop_on_error=True)[0], [3, 3, 3])

    def test_one_process_needs_no_group(self):
        self.assertEqual(self.train([EMPTY, None, None], ranks=1, stop_on_error=True)[0], [2])

    def test_the_folder_of_a_trial_is_found(self):
        self.assertEqual(self.train([EMPTY, None, None], trial="run-7", stop_on_error=True)[0], [2, 2, 2])

    def test_a_check_that_cannot_run_stops_nothing(self):
        with mock.patch.dict(os.environ, ZDOCTOR_JAVA_OPTS="-Xmx1k"):
            steps, log = self.train([EMPTY, None, None], stop_on_error=True)
        self.assertEqual(steps, [3, 3, 3])
        self.assertIn("could not start", log[0][1])

    def test_a_rank_without_the_callback_is_not_waited_for(self):
        steps, log = self.train([EMPTY, None, None], absent=[1, 2], stop_on_error=True)
        self.assertEqual(steps, [3, 3, 3])
        self.assertIn("of every rank", log[0][1])

    def test_a_save_that_is_unfinished_in_time_is_not_judged(self):
        steps, log = self.train(
            [EMPTY, None, None], last_rank_first=lambda: time.sleep(1), stop_on_error=True, timeout=0.1
        )
        self.assertEqual(steps, [3, 3, 3])
        self.assertIn("had not finished saving", log[0][1])

    def test_an_answer_that_comes_too_late_does_not_part_the_ranks(self):
        with mock.patch.object(_callback, "_GRACE_SECONDS", -300):
            self.assertEqual(self.train([EMPTY, None, None], stop_on_error=True)[0], [3, 3, 3])

    def test_shards_on_other_nodes_do_not_stop_the_run(self):
        this_node = shutil.copytree(SOUND, self.run_folder / "this-node", ignore=shutil.ignore_patterns("*rank_[23]_*"))
        self.args.save_on_each_node = True
        with mock.patch.dict(os.environ, LOCAL_WORLD_SIZE="2"):
            self.assertEqual(self.train([this_node, None, None], ranks=4, stop_on_error=True)[0], [3] * 4)
