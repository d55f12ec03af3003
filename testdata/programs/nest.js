// It spins three calls deep, in code that V8 compiles.
let progress = 0;

function inner() {
  for (let i = 0; i < 1e7; i++) progress = (progress * 31 + i) | 0;
}

function middle() {
  inner();
}

function outer() {
  for (;;) middle();
}

outer();
