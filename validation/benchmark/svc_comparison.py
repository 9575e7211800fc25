"""What `refal compare FILE --strategies svm-rand uncertain` does, as a script around scikit-learn.

Its arguments are a CSV file with the labels last, the budget and the repeats. It prints each mean accuracy.
"""

import sys

import numpy as np
from scipy.stats import ttest_rel
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def main(path: str, budget: int, repeats: int) -> None:
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    scores = np.zeros((2, repeats))
    for repeat in range(repeats):
        pool, test = train_test_split(table, test_size=0.5, stratify=table[:, -1], random_state=repeat)
        scaler = StandardScaler().fit(pool[:, :-1])
        X, y, Z = scaler.transform(pool[:, :-1]), pool[:, -1], scaler.transform(test[:, :-1])
        rng = np.random.default_rng(repeat)
        for by_margin in (0, 1):
            labelled, model = [int(y.argmax()), int(y.argmin())], SVC(C=5, gamma="auto")
            model.fit(X[labelled], y[labelled])
            for _ in range(budget):
                rank = np.abs(model.decision_function(X)) if by_margin else rng.random(len(X))
                rank[labelled] = np.inf
                labelled.append(int(rank.argmin()))
                model.fit(X[labelled], y[labelled])
                scores[by_margin, repeat] += np.mean(model.predict(Z) == test[:, -1]) / budget
    print(*scores.mean(axis=1), ttest_rel(*scores).pvalue)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
