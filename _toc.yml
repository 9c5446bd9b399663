format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/start/how-to
      - file: book/start/tour
  - caption: The idea
    chapters:
      - file: book/start/primer
      - file: book/start/ex-bmdp
      - file: book/start/losses
      - file: book/start/example
      - file: book/start/explorer
  - caption: The tabular experiment
    chapters:
      - file: book/scratch/tabular
      - file: book/tabular/results
  - caption: The theory
    chapters:
      - file: book/theory/assumptions
      - file: book/theory/witness
      - file: book/theory/bounds
      - file: book/theory/loops
      - file: book/theory/correctness
      - file: book/theory/synchronising
      - file: book/theory/least-k
      - file: book/theory/fixes
      - file: book/theory/census
      - file: book/theory/finite-data
      - file: book/theory/related
  - caption: The deep experiments
    chapters:
      - file: book/deep/worlds
      - file: book/scratch/torch
      - file: book/deep/training
      - file: book/deep/live
      - file: book/deep/results
  - caption: Without actions
    chapters:
      - file: book/video/setting
      - file: book/video/guarantees
      - file: book/video/acting
      - file: book/video/bridge
  - caption: What held
    chapters:
      - file: book/reference/scorecard
      - file: book/reference/errata
      - file: book/reference/limitations
  - caption: Use it on your data
    chapters:
      - file: book/use/index
      - file: book/use/logs
      - file: book/use/closure
      - file: book/use/verdict
      - file: book/use/columns
      - file: book/use/slips
      - file: book/use/frames
      - file: book/use/network
      - file: book/use/pictures
      - file: book/use/driving
      - file: book/use/exploring
      - file: book/use/own
  - caption: Reference
    chapters:
      - file: book/reference/glossary
      - file: book/reference/commands
      - file: book/reference/api
      - file: book/reference/formats
      - file: book/reference/diagnosis
      - file: book/reference/ablations
      - file: book/tabular/search
      - file: book/reference/status
      - file: book/reference/bibliography
