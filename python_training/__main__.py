from python_training.cli import main

raise SystemExit(main())
