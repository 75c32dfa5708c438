fn main() -> std::process::ExitCode {
    summa::platform::keep_name_modules_out();
    summa::cli::main()
}
