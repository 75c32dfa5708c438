// Runs on the page that turns a request away. Unlike a cookie, storage belongs to one port.
{
  const root = localStorage.getItem("root");
  const page = location.pathname.split("/").pop();
  if (root && !location.pathname.startsWith(root) && !location.search.includes("token=")) {
    location.replace(root + page + location.search + location.hash);
  }
}
