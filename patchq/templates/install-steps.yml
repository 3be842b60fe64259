      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install patchq
        id: install
        run: |
          if [ -z "$PATCHQ_SOURCE" ]; then
            echo "::error::Nothing says where to get patchq. Run 'patchq init --github --install-from SOURCE', or set the repository variable PATCHQ_SOURCE. SOURCE is a git+https URL, a wheel's URL, or a path in this repository."
            exit 1
          fi
          pip install --quiet -- "$PATCHQ_SOURCE"
