// The SVM and HintSVM in JavaScript, written from docs/porting.md alone. It needs only Node.js.
//
//     refal check -- node validation/example_port/port.js

"use strict";

const readline = require("node:readline");

const TOLERANCE = 1e-9;

// One dual variable for each labelled row, and two for each hint. `row` is its row of K.
function variables({ K, y, C, hint_cost: hintCost, epsilon }) {
  return K.flatMap((_, row) => {
    if (row < y.length) {
      return [{ row, t: y[row], lo: Math.min(0, y[row] * C), hi: Math.max(0, y[row] * C) }];
    }
    return [
      { row, t: -epsilon, lo: 0, hi: hintCost },
      { row, t: epsilon, lo: -hintCost, hi: 0 },
    ];
  });
}

// Minimise ½βᵀKβ − tᵀβ with Σβ = 0 and lo ≤ β ≤ hi, by SMO. Each variable keeps its r = t − Kβ.
function solve(request) {
  const { K } = request;
  const dual = variables(request).map(({ row, t, lo, hi }) => ({ row, lo, hi, beta: 0, r: t }));
  for (;;) {
    let i, j;
    for (const v of dual) {
      if (v.beta < v.hi && (!i || v.r > i.r)) i = v;
      if (v.beta > v.lo && (!j || v.r < j.r)) j = v;
    }
    if (i.r - j.r <= TOLERANCE) {
      const coef = K.map(() => 0);
      for (const v of dual) coef[v.row] += v.beta;
      return { coef, bias: (i.r + j.r) / 2 };
    }
    const [Ki, Kj] = [K[i.row], K[j.row]];
    const curvature = Ki[i.row] + Kj[j.row] - 2 * Ki[j.row];
    const [headroom, legroom] = [i.hi - i.beta, j.beta - j.lo];
    const step = Math.min(curvature > 0 ? (i.r - j.r) / curvature : Infinity, headroom, legroom);
    // A sum can round to just short of the bound, which would leave the variable free.
    i.beta = step === headroom ? i.hi : i.beta + step;
    j.beta = step === legroom ? j.lo : j.beta - step;
    for (const v of dual) v.r -= step * (Ki[v.row] - Kj[v.row]);
  }
}

const operations = { svm: solve, hintsvm: solve };

function answer(request) {
  if (request.op === "hello") return { operations: Object.keys(operations) };
  if (!Object.hasOwn(operations, request.op)) return { error: `unknown operation ${request.op}` };
  return operations[request.op](request);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ id: request.id, ...answer(request) }));
});
