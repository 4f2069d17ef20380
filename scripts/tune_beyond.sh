#!/usr/bin/env bash
# Finds conf/recipe/tuned.yaml: for each dataset, a method, its baseline and its control, each with
# the same trials, seeds and splits. Usage: scripts/tune_beyond.sh [DATASET ...]
set -euo pipefail
cd "$(dirname "$0")/.."

tune() {
  "${PYTHON:-.venv/bin/python}" train.py tune --recipe "${RECIPE:-conf/recipe/tuned.yaml}" \
    output_dir="${OUTPUT_DIR:-outputs}" workers=1 train.select=val_loss "$@"
}

citation() {
  for arm in "loss=consistency" "loss=consistency loss.view=graph" "loss=baseline"; do
    tune model=grand $arm "$@"
  done
}

heterophilous() {
  for arm in "loss=clustering loss.gradient=true" "loss=rescaled" "loss=baseline"; do
    tune recipe=fsgnn $arm "$@"
  done
}

for dataset in ${@:-cora citeseer pubmed texas wisconsin cornell_2021 chameleon actor}; do
  case $dataset in
    cora) citation dataset=cora model.input_dropout=0.5 train.epochs=600 --trials 12 ;;
    citeseer) citation dataset=citeseer train.epochs=400 --trials 12 ;;
    pubmed) citation dataset=pubmed train.epochs=200 loss.threshold=0.4 --trials 8 ;;
    chameleon) heterophilous dataset=chameleon train.epochs=500 'splits=[0,1]' --trials 4 ;;
    actor) heterophilous dataset=actor model.normalize=false train.patience=30 'splits=[0,1]' --trials 4 ;;
    *) heterophilous dataset="$dataset" train.epochs=400 train.patience=50 'splits=[0,1,2,3,4]' --trials 8 ;;
  esac
done
