"""`one_experiment.py CONFIG NAME` runs one experiment of `retry-unknown`, which the command line cannot select."""

import sys
from dataclasses import replace

import indoubt
from indoubt_scenarios.retry_unknown import scenario

chosen = [one for one in scenario.experiments if one.name == sys.argv[2]]
sys.exit(indoubt.run(sys.argv[1], scenarios=[replace(scenario, experiments=chosen)]).exit_status)
