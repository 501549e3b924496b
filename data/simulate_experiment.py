"""Write example/simulated_experiment.csv, the two-by-two experiment of the tutorial. No person took part.

Each of 40 simulated participants continues 24 stories, in a Latin square. With each factor coded -0.5 and 0.5, the
log-odds of a pronoun are 0.3 + 1.4 * subject - 0.7 * same gender + 0.8 * their product. Participants vary in their
intercept (SD 0.9) and in the effect of role (SD 0.7, correlated at -0.4), and items in their intercept (SD 0.5).
"""

import csv
from pathlib import Path

import numpy as np
from scipy.special import expit

PARTICIPANTS, ITEMS = 40, 24

if __name__ == "__main__":
    random = np.random.default_rng(0)
    by_item = random.normal(0, 0.5, ITEMS)
    by_participant = random.multivariate_normal(
        [0, 0], [[0.81, -0.252], [-0.252, 0.49]], PARTICIPANTS, method="cholesky"
    )
    with (Path(__file__).parent / "example" / "simulated_experiment.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Participant", "Item", "Role", "Gender", "Response"])
        for participant, item in np.ndindex(PARTICIPANTS, ITEMS):
            is_subject, is_same = divmod((participant + item) % 4, 2)
            role, gender = is_subject - 0.5, is_same - 0.5
            log_odds = 0.3 + 1.4 * role - 0.7 * gender + 0.8 * role * gender
            log_odds += by_participant[participant] @ [1, role] + by_item[item]
            response = "pronoun" if random.random() < expit(log_odds) else "name"
            conditions = ["subject" if is_subject else "object", "same" if is_same else "different"]
            writer.writerow([f"P{participant + 1:02}", item + 1, *conditions, response])
