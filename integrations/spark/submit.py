"""The application for spark-submit. It takes the flags of `tidemark merge`; see docs/spark.md."""

import sys

from tidemark_spark import main

if __name__ == "__main__":
    sys.exit(main())
