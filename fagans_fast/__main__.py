from fagans_fast.cli import main

raise SystemExit(main())
