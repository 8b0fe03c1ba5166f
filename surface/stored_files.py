"""Fails unless the stored files load with no warning, and give the verdicts that they gave when they were written."""

from tamis_command import RULES, run

if __name__ == "__main__":
    run(f"check --deny-warnings {RULES}")
    run(f"test {RULES} cases.yaml")
