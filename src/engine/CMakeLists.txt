tokenmill_layer(engine
  SOURCES
    attempt.cc
    bad_files.cc
    commit_record.cc
    dataset.cc
    earlier_run.cc
    findings.cc
    identity.cc
    inputs.cc
    kept_work.cc
    ledger.cc
    manifest.cc
    options.cc
    output_folder.cc
    plan.cc
    prepare.cc
    rejects.cc
    report.cc
    scheduler.cc
    stored_checks.cc
    stored_json.cc
    task_run.cc
    task_writer.cc
    verify.cc
  USES tokenmill_formats tokenmill_stages)
target_compile_definitions(tokenmill_engine PRIVATE TOKENMILL_VERSION="${PROJECT_VERSION}")
